"""What texture segmentation returns."""

from dataclasses import dataclass

from texshape.imaging.volume import Labels
from texshape.review import Review
from texshape.texture.bhattacharyya import BhattacharyyaSpace
from texshape.texture.classifier import Classifier
from texshape.texture.learning import Lesson


@dataclass(frozen=True, eq=False)
class TextureResult:
    """The labels, the classifier that gives them, and the evidence for both."""

    labels: Labels
    review: Review
    classifier: Classifier
    lesson: Lesson | None = None

    @property
    def space(self) -> BhattacharyyaSpace:
        """The Bhattacharyya space of the training."""
        return self.classifier.space

    @property
    def confusable(self) -> tuple[tuple[str, str], ...]:
        """The pairs of classes that texture does not tell apart."""
        return self.classifier.confusable

    @property
    def selected(self) -> tuple[str, ...]:
        """The names of the measurements that were used."""
        return tuple(item.name for item in self.classifier.measurements)

    def inclusion_errors(self) -> tuple[float, ...]:
        """Return the training error in % with the first 1, 2, ... of `space.ranking()`.

        It is empty for a saved classifier, which keeps no samples.
        """
        return tuple(self.lesson.inclusion_errors().tolist()) if self.lesson else ()
