"""scikit-learn's PCA and IncrementalPCA on the core of eigenlens. Changing the import is all."""

from eigenlens.errors import require

require("sklearn", "sklearn")

from eigenlens.sklearn.estimators import PCA, IncrementalPCA  # noqa: E402

__all__ = ["PCA", "IncrementalPCA"]
