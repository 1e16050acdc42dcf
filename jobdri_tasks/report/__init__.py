"""The feedback as a Korean web page."""
