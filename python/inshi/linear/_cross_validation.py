"""What the cross-validated models share: metadata routing, their folds, and their path."""

from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn import get_config
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing

from inshi._utils import check_choice
from inshi.linear._folds import CvParameter, FoldSplitter
from inshi.linear._options import check_flag
from inshi.linear._path_result import PathSource, RegularizationPath

#: The stored parameters that every cross-validated model has.
CV_PARAMETERS = ("alphas", "cv", "shuffle", "rule")
_NO_PATH_MESSAGE = (
    "the model has no path_. A model file does not hold it, and RidgeCV, whose fit it would slow "
    "twofold, does not compute it: call ridge_path, enet_path or glm_path with the model's alphas_"
)


class RoutedMetadata(NamedTuple):
    """The splitter with its arguments, and those for the scorer if routing is enabled."""

    splitter: FoldSplitter
    scorer: dict[str, Any] | None


class CrossValidationMixin:
    """Splits a linear model's training data into folds, with scikit-learn's metadata routing."""

    cv: CvParameter
    shuffle: bool
    random_state: Any
    rule: str

    #: The splitter requests `groups`; the model only forwards it.
    __metadata_request__fit: ClassVar = {"groups": False}
    _path_source: PathSource | None = None

    @property
    def path_(self) -> RegularizationPath:
        """The path of all the training rows, at the selected L1 ratio. It is not saved."""
        if self._path_source is None:
            raise AttributeError(_NO_PATH_MESSAGE)
        return RegularizationPath.from_source(self._path_source)

    def get_metadata_routing(self) -> MetadataRouter:
        """Return the router from the metadata of `fit` to the splitter and a callable scorer."""
        from sklearn.model_selection import check_cv

        router = MetadataRouter(owner=self).add_self_request(self)
        # `check_cv` would exhaust a generator of folds.
        splitter = self.cv if hasattr(self.cv, "split") else check_cv()
        router.add(
            splitter=splitter, method_mapping=MethodMapping().add(caller="fit", callee="split")
        )
        if callable(scorer := getattr(self, "scoring", None)):
            router.add(
                scorer=scorer, method_mapping=MethodMapping().add(caller="fit", callee="score")
            )
        return router

    def check_distributed_fit(self) -> None:
        """Raise `ValueError` if the parameters rule out fitting on a cluster."""
        self._create_splitter({}).create_request()

    def _set_path(self, source: PathSource, l1_ratio: float) -> None:
        """Keep the path of all rows. Without an L1 penalty its features have no order of entry."""
        solution = source.solution.drop_zero_columns()
        solution = solution.select_alphas(np.argsort(-solution.alphas, kind="stable"))
        self._path_source = source._replace(solution=solution)
        self.entry_order_ = solution.compute_entry_order() if l1_ratio else None

    def _create_splitter(self, split_arguments: dict[str, Any]) -> FoldSplitter:
        shuffle = check_flag("shuffle", self.shuffle)
        return FoldSplitter(self.cv, shuffle, self.random_state, split_arguments)

    def _route_metadata(
        self, sample_weight: ArrayLike | None, groups: ArrayLike | None, metadata: dict[str, Any]
    ) -> RoutedMetadata:
        check_choice("rule", self.rule, ("min", "1se"))
        split_arguments = {} if groups is None else {"groups": groups}
        if not get_config()["enable_metadata_routing"]:
            if metadata:
                raise TypeError(
                    f"fit takes {min(metadata)!r} only after "
                    "sklearn.set_config(enable_metadata_routing=True)"
                )
            return RoutedMetadata(self._create_splitter(split_arguments), None)
        routed = process_routing(
            self, "fit", sample_weight=sample_weight, **split_arguments, **metadata
        )
        has_scorer = callable(getattr(self, "scoring", None))
        return RoutedMetadata(
            self._create_splitter(split_arguments | dict(routed.splitter.split)),
            dict(routed.scorer.score) if has_scorer else None,
        )
