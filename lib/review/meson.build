review_sources = files(
  'design.c',
  'device_checks.c',
  'job_checks.c',
  'mechanism_checks.c',
  'switch_design.c',
)
