"""Turns a Python function into a model, by calling it with symbolic values.

Each module imports only from those before it: `graph`, `scalars`, `paths`, `arrays`, `reductions`, `algebra`,
`routines`, `dispatch`, `distributions`, `replacements`, `adapt`, `record`. The one exception is NumPy's two protocols,
which lead from a value back to `dispatch`.
"""
