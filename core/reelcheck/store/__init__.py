"""The store, in a folder or in S3. It holds all of Reelcheck's state."""
