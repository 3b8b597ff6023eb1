steps:
  - {copy: base, files: {.gitignore: ".env\n", old.txt: "old\n"}, executable: [app.py], commit: one, tag: v1, push: true}
  - {files: {later.txt: "later\n"}, stash: set aside, branch: spare}
  - {switch: main, remove: old.txt, commit: two, hooks: {pre-rebase: exit 1}}
  - {files: {staged.txt: "staged\n", .env: "TOKEN=${CANARY}\n"}, stage: [staged.txt]}
