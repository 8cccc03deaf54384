"""Whether a quantised checkpoint can be loaded here, judged from its config.json alone."""

from importlib.util import find_spec

from reelcheck.errors import InputError
from reelcheck.models.checkpoint_config import WIDENED_ON_LOAD, Config, quantisation_of

# Each method that transformers knows, with the modules that it imports and the package of each.
PACKAGES: dict[str, dict[str, str]] = {
    **{method: {} for method in (*WIDENED_ON_LOAD, "bitnet", "gemma", "gguf", "metal")},
    **{method: {"kernels": "kernels"} for method in ("eetq", "nvfp4")},
    **{
        method: {method: method}
        for method in (
            *("aqlm", "bitsandbytes", "fouroversix", "fp_quant"),
            *("hqq", "sinq", "torchao", "vptq"),
        )
    },
    "auto-round": {"auto_round": "auto-round"},
    "awq": {"gptqmodel": "gptqmodel"},
    "compressed-tensors": {"compressed_tensors": "compressed-tensors"},
    "fbgemm_fp8": {"fbgemm_gpu": "fbgemm-gpu"},
    "gptq": {"optimum": "optimum", "gptqmodel": "gptqmodel"},
    "higgs": {"flute": "flute-kernel", "fast_hadamard_transform": "fast_hadamard_transform"},
    "quanto": {"optimum": "optimum-quanto"},
    "quark": {"quark": "amd-quark"},
    "spqr": {"spqr_quant": "spqr_quant"},
}


def require_loadable(source: str, config: Config) -> None:
    """Refuse a quantisation that we cannot load, or whose package is not installed."""
    if (method := quantisation_of(config)) is None:
        return
    serve = "serve the model with vLLM or SGLang, and use `provider: openai`"
    # transformers would skip a method that it does not know, and read its integers as weights.
    if method not in PACKAGES:
        raise InputError(
            f"{source} is quantised with {method}, which transformers cannot load; {serve}"
        )
    if missing := [name for module, name in PACKAGES[method].items() if not find_spec(module)]:
        raise InputError(
            f"{source} is quantised with {method}, which needs a package that is not installed. "
            f"Run `pip install {' '.join(missing)}`, or add that to the worker image, or {serve}"
        )
