"""Airflow's command, with the tasks' libraries imported first.

On Linux the scheduler forks each task, which then has them at once. Each would spend seconds on importing them.
"""

from importlib import import_module

# None of them uses OpenMP or CUDA on import, which a fork would break.
_LIBRARIES = ("torch", "faiss", "scipy.stats", "mlflow.store.tracking.sqlalchemy_store")

if __name__ == "__main__":
    for library in _LIBRARIES:
        import_module(library)
    import_module("airflow.__main__").main()
