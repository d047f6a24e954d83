"""The service that writes down who sent each signal that killed a process of a job."""
