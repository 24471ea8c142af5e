"""Whole runs of the lifecycle in throwaway workspaces, which measure whether it does what it is for."""
