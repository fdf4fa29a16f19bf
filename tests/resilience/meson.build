foreach name, script : {'full_disk': 'full_disk.sh', 'killing': 'killing.sh', 'soak': 'soak'}
  test(
    name,
    files(script),
    suite: 'system',
    env: system_environment,
    depends: rocelab,
    workdir: root,
    timeout: 900,
  )
endforeach
