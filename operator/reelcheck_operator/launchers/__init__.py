"""Starting a job with KubeRay or on an existing Ray cluster."""
