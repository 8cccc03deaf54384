"""Reading users' files from disk, S3 or the Hugging Face Hub, and caching them on this node."""
