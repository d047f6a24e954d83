"""One gate for each act that could cost a job. Each does the act, or says why not. docs/safety.md lists them."""
