diagnosis_sources = files(
  'findings.c',
  'preflight.c',
  'summary.c',
  'xoff_trial.c',
)
