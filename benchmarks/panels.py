"""Simulated panels, in which the questions on one video are alike in difficulty."""

import numpy as np
from scipy.special import softmax

from reelcheck.reliability.responses import QuestionInfo, Responses, Subjects

OPTIONS = 5


def video_numbers(random: np.random.Generator, videos: int, mean_questions: float) -> np.ndarray:
    """Each question's video. Videos differ in their number of questions, as real ones do."""
    weights = random.lognormal(0, 0.5, videos)
    extra = random.multinomial(round(videos * (mean_questions - 1)), weights / weights.sum())
    return np.repeat(np.arange(videos), 1 + extra)


def simulate_panel(
    random: np.random.Generator,
    video: np.ndarray,
    pilot_videos: int,
    views: int,
    skills: tuple[float, float, float] = (1, 1, 1),
    view_noise: np.ndarray | float = 0.5,
) -> tuple[Responses, dict[str, str]]:
    """Three models that are right about 65% of the time, and share a part of their errors.

    `skills` scale how well each model sees the right option. `view_noise` is the deviation of
    what each view adds, as a number or an array of question x model x view x option.
    """
    count, shape = len(video), (len(video), 3, views, OPTIONS)
    gold = random.integers(OPTIONS, size=count)
    ease = 1.9 + 0.5 * random.normal(size=video.max() + 1)[video] + 0.6 * random.normal(size=count)
    seen = np.outer(ease, skills)[:, :, None] * np.eye(OPTIONS)[gold, None]
    signal = seen + 0.7 * random.normal(size=(count, 1, OPTIONS))
    noise = 0.7 * random.normal(size=(count, 3, 1, OPTIONS)) + view_noise * random.normal(
        size=shape
    )
    sharpness = random.lognormal(0.2, 0.4, size=(count, 3, 1, 1))
    subjects = Subjects.of(
        QuestionInfo(
            f"q{row:07d}", f"v{own:06d}", "pilot" if own < pilot_videos else "test", OPTIONS,
            category=f"task {row % 12 + 1:02d}",
        )
        for row, own in enumerate(video)
    )  # fmt: skip
    responses = Responses(
        subjects,
        ("alpha", "beta", "gamma"),
        ("base", "dense", "reversed", "shifted")[:views],
        softmax(sharpness * (signal[:, :, None] + noise), axis=3),
    )
    return responses, {s.question_id: "ABCDE"[g] for s, g in zip(subjects, gold, strict=True)}
