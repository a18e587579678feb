"""The suite behind `./dev models`: well-known models on Weir and on their own runtimes."""
