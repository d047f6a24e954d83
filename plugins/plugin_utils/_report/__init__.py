"""The fleet report, made on the controller. No text from a node ever meets the templar."""
