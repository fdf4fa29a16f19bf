doctor_sources = files('causes.c', 'report.c', 'verdict.c')
