"""`jobterm demo`: small real trainings on a throw-away state."""
