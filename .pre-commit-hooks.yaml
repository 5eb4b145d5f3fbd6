# Rules span files, so each hook reads the whole repository. `always_run` also covers a commit that only deletes.
- id: reconciler-validate
  name: Would the KubeFleet hub accept these manifests?
  entry: reconciler validate
  language: python
  pass_filenames: false
  always_run: true
- id: reconciler-plan
  name: What will the KubeFleet hub do with these manifests?
  entry: reconciler plan
  language: python
  pass_filenames: false
  always_run: true
