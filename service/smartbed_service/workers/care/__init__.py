"""The care stage: observations in; live poses, alerts and the record out."""
