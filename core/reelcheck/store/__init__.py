"""The only state: records, runs and leases, in S3 or a folder."""
