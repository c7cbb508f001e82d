- id: rapid-check
  name: rapid check
  description: Run the default profile's gates, as the end of an agent's turn does.
  entry: rapid check
  language: python
  pass_filenames: false
  always_run: true
