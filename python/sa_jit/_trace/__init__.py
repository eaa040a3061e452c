"""Turns a Python function into a model, by calling it with symbolic values.

The tracer follows listed operations with NumPy's meaning. A traced value that goes anywhere else fails the trace,
through `watch`, whatever the function then does with the exception.

Each module imports only from those before it: `watch`, `graph`, `ranges`, `logic`, `nonfinite`, `scalars`,
`operations`, `dtypes`, `paths`, `arrays`, `labels`, `broadcast`, `reductions`, `algebra`, `routines`, `dispatch`,
`distributions`, `splines`, `replacements`, `adapt`, `surroundings`, `record`, `check`.
"""
