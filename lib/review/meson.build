review_sources = files(
  'class_checks.c',
  'cycles.c',
  'design.c',
  'device_checks.c',
  'idle_settings.c',
  'incasts.c',
  'job_checks.c',
  'mechanism_checks.c',
  'oversubscription.c',
  'switch_design.c',
  'turns.c',
  'waves.c',
)
