"""Several pretend GPUs on one CPU, to find tensors that a real run would leave on the wrong card.

A tensor's card shows as the index of its CPU device. As with CUDA, an operation is refused if its
tensors are on different cards, or on a card and the host.
"""

import torch
from accelerate.hooks import AlignDevicesHook, add_hook_to_module
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

_INDEXING = ("__getitem__", "__setitem__")
_TAKE_ONLY_ONE_PLACE = ("copy_", "expand_as", "view_as", "reshape_as")


def card(number):
    return torch.device("cpu", number)


def _card_of(tensor):
    return getattr(tensor, "card", None)


def _is_cpu(value):
    return isinstance(value, str) and value.startswith("cpu")


def _put(result, number):
    for value in tree_leaves(result):
        if isinstance(value, Tensor):
            value.card = number
    return result


class PretendCards(TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = kwargs or {}, function.__name__
        if function == Tensor.device.__get__:
            return card(_card_of(args[0]))
        result = function(*args, **kwargs)
        given = args[:1] if name == "__deepcopy__" else tree_leaves((args, kwargs))
        tensors = [value for value in given if isinstance(value, Tensor)]
        devices = [torch.device(v) for v in given if isinstance(v, torch.device) or _is_cpu(v)]
        if name in ("to", "cpu", "type_as") or devices:
            wanted = (
                devices[0].index if devices else None if name == "cpu" else _card_of(tensors[-1])
            )
            is_moved = tensors and result is tensors[0] and _card_of(result) != wanted
            return _put(result.clone() if is_moved else result, wanted)
        if name in _TAKE_ONLY_ONE_PLACE:
            tensors = tensors[:1]
        elif name in _INDEXING:  # indices may stay on the host
            indices = {id(index) for index in tree_leaves(args[1])}
            tensors = [t for t in tensors if id(t) not in indices or _card_of(t) is not None]
        places = {_card_of(t) for t in tensors if t.ndim or _card_of(t) is not None}
        if len(places) > 1 or (name == "numpy" and places - {None}):
            raise RuntimeError(f"{name} was given tensors on the cards {places}")
        return _put(result, next(iter(places), None))


def spread(model):
    """Put the vision parts on one card and the language model on two more, with accelerate's hooks.

    Call this, and the model, within `PretendCards`.
    """
    decoder, embeddings = model.get_decoder(), model.get_input_embeddings()
    head = model.get_output_embeddings()
    chosen = {
        embeddings: 1,
        decoder.layers[0]: 1,
        head: 1 if head.weight is embeddings.weight else 2,
    }

    def hook(module, number, **options):
        skipped = model._skip_keys_device_placement
        add_hook_to_module(module, _MoveInputs(card(number), skip_keys=skipped, **options))

    def assign(module, default):
        if module in chosen or not set(module.modules()) & chosen.keys():
            number = chosen.get(module, default)
            _put([*module.parameters(), *module.buffers()], number)
            for part in module.modules():
                if part is module or part.state_dict():
                    hook(part, number)
            return
        _put([*module.parameters(recurse=False), *module.buffers(recurse=False)], default)
        for child in module.children():
            assign(child, 2 if module is decoder else default)

    assign(model, 0)
    hook(model, 0, io_same_device=True)


class _MoveInputs(AlignDevicesHook):
    def init_hook(self, module):
        return module  # its weights are in place already
