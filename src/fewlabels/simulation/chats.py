"""The judge demo's pool. All of it is made up: the shop, the chats, the judge and the labels."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa

N_CHATS = 3000
PROMPT = "You are the assistant of a bicycle shop. Work out totals with care."
PARTS = ("inner tubes", "bells", "brake pads", "lights", "chains")
# How often each system is right, and how often the judge passes it when it is wrong.
SYSTEMS = {"terse": (0.85, 0.05), "plain": (0.75, 0.15), "chatty": (0.55, 0.8)}
ANSWERS = {
    "terse": "${total}",
    "plain": "That comes to ${total}.",
    "chatty": "Good choice! I have checked it **twice**:\n\n| Item | Total |\n|---|---|\n"
    "| {count} {part} | ${total} |",
}


def chat_logs() -> tuple[pa.Table, pa.Table]:
    """Logs with a judge that is taken in by confident answers, and their true labels."""
    rng = np.random.default_rng(0)
    logs, labels = zip(*(_chat(number, rng) for number in range(N_CHATS)), strict=True)
    return pa.Table.from_pylist(list(logs)), pa.table({"id": range(N_CHATS), "label": labels})


def _chat(number: int, rng: np.random.Generator) -> tuple[dict[str, Any], str]:
    system, part = str(rng.choice(list(SYSTEMS))), rng.choice(PARTS)
    count, price = rng.integers(2, 10), rng.integers(3, 13)
    accuracy, leniency = SYSTEMS[system]
    is_right = rng.random() < accuracy
    total = count * price + (0 if is_right else rng.choice([-1, 1]) * price)
    is_passed = rng.random() < (0.98 if is_right else leniency)
    confidence = rng.beta(9, 1) if is_passed == is_right else rng.beta(3, 2)
    judge = {
        "verdict": "pass" if is_passed else "fail",
        "confidence": round(0.5 + confidence / 2, 2),
        "reasoning": "The total looks right." if is_passed else "The total is wrong.",
    }
    turns = {
        "system": PROMPT,
        "user": f"What do {count} {part} at ${price} each cost?",
        "assistant": ANSWERS[system].format(total=total, count=count, part=part),
    }
    log = {
        "id": number,
        "system": system,
        "messages": [{"role": role, "content": text} for role, text in turns.items()],
        "judge": judge if rng.random() > 0.03 else None,  # the call failed
    }
    return log, "pass" if is_right else "fail"
