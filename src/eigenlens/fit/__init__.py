"""From data and options to a result. `pipeline.pca` is the whole algorithm, top to bottom.

`estimators` chooses among `pearson`, `pairwise`, `em`, `imputed`, `ordinal` and `robust`, each of
which gives an `Estimate` of the matrix to analyse.
"""
