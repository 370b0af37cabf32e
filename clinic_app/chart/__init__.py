"""The patient's page, which draws on records, trials and studies."""
