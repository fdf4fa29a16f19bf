# tests/package/release is too slow to be one of these.
foreach name : ['completion', 'installed', 'schemas']
  test(
    name,
    files(name + '.sh'),
    suite: 'system',
    env: system_environment,
    depends: [rocelab, man_pages],
    workdir: root,
    timeout: 900,
  )
endforeach
