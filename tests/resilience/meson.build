foreach name, script : {'full_disk': 'full_disk.sh', 'killing': 'killing.sh', 'soak': 'soak'}
  test(name, files(script), suite: 'system', kwargs: as_script, depends: rocelab)
endforeach
