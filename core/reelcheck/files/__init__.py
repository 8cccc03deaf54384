"""Users' files on disk, in S3 or on the Hub: reading them, and this node's cache of them."""
