"""The schemas of report.json, decision.json and the status summary."""
