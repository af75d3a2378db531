"""What every layer runs on: settings, errors, storage, the cache and threads."""
