"""The clients of the operating system. Nothing outside this folder calls it."""
