"""Running calls on a Dask cluster."""

from textmill.cluster.scheduling import on_cluster as on_cluster
