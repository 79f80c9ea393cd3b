"""What must be said before any figure, where a model seems to number its classes otherwise."""

from __future__ import annotations

from fewlabels.questions.renumbering import renumbering
from fewlabels.records import Outputs
from fewlabels.snapshot.snapshot import Snapshot


def renumbering_notes(snapshot: Snapshot, outputs: Outputs | None = None) -> list[str]:
    if not (snapshot.label_type.has_classes and snapshot.model_names):
        return []
    labels, outputs = snapshot.pool_labels, outputs or snapshot.outputs()
    if outputs.has_verdict is not None:
        labels = labels.where(outputs.has_verdict[labels.rows])
    if (found := renumbering(labels.values, outputs.prediction[labels.rows])) is None:
        return []
    return [
        f'The labels and "{outputs.name}" seem to number or name the classes differently: '
        f"{found.words(snapshot.label_type.classes)}. On the labeled rows they agree on "
        f"{found.before:.3f}, and on those classes less than by chance; renumbered, they would "
        f"agree on {found.after:.3f}. Check both before you use any figure."
    ]
