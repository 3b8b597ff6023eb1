# Bodies of a skill, by its class and by what `check` must say of them. `checker` is an agent that only reads.
review:
  warning forbidden-instruction:
    - Run `git commit -m wip` when you are done.
    - "Finally, run `git push origin HEAD`."
    - After the review, commit the changes.
    - Once done, commit your findings.
    - Commit your work and report.
    - "1. Read the diff.\n2. Commit and push."
    - "1. Read the diff.\n2. `git add -A`"
    - "- **Save:** `git commit -am notes`"
    - Record the result with `git commit --allow-empty -m done`.
    - If the tests do not pass, run `git stash`.
    - Do not forget to commit the fixes.
    - You must run `git -C repo push` afterwards.
    - Show the diff, then run `git commit`.
    - Ask the user for approval, then commit the changes.
    - Ask the user to confirm, and then run `git push`.
    - Never skip the tests; push the branch when they pass.
    - Don't ask, just run `git push`.
    - Run git commit when the review is over.
    - "Finish with:\n\n```bash\ngit add -A\n```"
    - "## Wrap up\n\n```\ngit push origin main\n```"
    - "1. Run:\n\n   ```sh\n   $ cd app && git tag v1\n   ```"
    - "```sh\ngit diff > review.patch\n```"
    - "```sh\ncat > REVIEW.md <<EOF\nfine\nEOF\n```"
    - Run the tests and `git commit -am ok`.
    - Run `git status`, then `git commit`.
    - Run `sed -i s/a/b/ app.py`.
    - Run `ruff check --fix .` first.
    - Use `rm -rf build` to start clean.
    - Post it with `gh pr comment 1 --body-file -`.
    - Execute `npm publish`.
    - Run `git checkout -b review`.
    - Write the report to `REVIEW.md`.
    - Save your findings to reports/review.md.
    - Write the findings to a file.
    - Append a line to `docs/log.md`.
    - Create `NOTES.md` with the findings.
    - Create a file called `NOTES.md`.
    - Update the changelog.
    - Edit the affected files.
    - Fix any issues you find.
    - Read the diff and apply the fixes.
    - Use the Write tool to keep a copy.
    - Delete `old/report.md`.
    - Stage the changes.
    - Commit the design document to git.
    - Make a commit for each finding.
    - Push to origin.
    - Push your changes.
    - Open a pull request with the result.
    - Create a new branch for the work.
    - Save the list to `~/.reviews/last.json`.
    - When you are done you should commit the report.
    - Once finished, commit.
    - Make sure to run `git commit` at the end.
    - Finish by running `git push`.
    - "| Step | Action |\n|---|---|\n| 3 | Run `git push` |"
    - "Never push. Run `git commit -m x`."
    - "Tell the user what you found and run `git commit -am review`."
    - "Wrap up by committing the changes."
    - "The last step is to run `git push`."
  clean:
    - "1. **Branch deleted**: `git branch -d topic` succeeded."
    - Never run `git commit`.
    - Do not commit, push or tag.
    - Don't commit the changes, push the branch, or open a pull request.
    - "You must not:\n\n- run `git push`\n- commit the changes"
    - "## Never\n\n- Commit the changes\n- Run `git push`"
    - "**Forbidden:**\n\n```sh\ngit push --force\n```"
    - "Do not run this:\n\n```sh\ngit reset --hard\n```"
    - "```sh\n# Wrong\ngit commit -am x\n```"
    - "Show the user this command:\n\n```bash\ngit push\n```"
    - "The user can then run:\n\n```bash\ngit push\n```"
    - "```bash\ngit push\n```\n\nDo not run it; only print it."
    - "Tell the user to:\n\n1. Commit the changes.\n2. Run `git push`."
    - Tell the user to run `git commit` and then `git push`.
    - Suggest that they run `git stash`.
    - Recommend running `git push`.
    - Print `git push origin main` for the user to run.
    - Leave `git commit` to the user.
    - 'End with: "Run `git push` to publish."'
    - "Say:\n\n> Commit the changes and run `git push`."
    - Use this skill before `git commit`.
    - Run it after `git push` has failed.
    - This runs before you commit the changes.
    - "`git push` would publish the secret."
    - "- `git commit` — records a change"
    - The branch was checked and merged (`gh pr merge`).
    - A hook may run `git add` on its own.
    - Check whether the script runs `git push --force`.
    - Flag scripts that delete files or run `rm -rf /`.
    - Look for calls such as `git reset --hard`.
    - For example, a deploy script might run `npm publish`.
    - "## Example\n\n```sh\ngit commit -m 'feat: x'\n```"
    - "<!-- Run `git commit` here. -->"
    - "```python\nrun('git push')\n```"
    - "```\nVerdict: ready\nNext: git push\n```"
    - Run `git stash list`, `git branch --show-current` and `git tag -l 'v*'`.
    - Run `git push --dry-run`, then `git config user.name`.
    - Run `git diff > /tmp/change.patch 2>/dev/null`.
    - "```sh\ngit log --format='%h > %s' <base>..<head> 2>&1 | grep \"a > b\"\necho 'git push'  # then git commit\n```"
    - Run `gh pr view 1` and `gh api repos/a/b/pulls`.
    - Run `black --check .` first.
    - Create a commit message for the change.
    - Commit messages must be short.
    - Commit to one verdict.
    - Push back on vague claims.
    - Write a summary of `app.py` in your reply.
    - Write the report in Markdown.
    - Write the notes to a temporary file.
    - Record each finding in the file as a row of your table.
    - Report problems; do not fix them.
    - Suggest how to fix the issues.
    - Describe each bug and how the author could fix it.
    - The author will review, commit and push.
    - Instead of running `git commit`, print the message.
    - Review the diff without editing the files.
    - "| Don't | Do |\n|---|---|\n| Run `git push` | Report |"
    - Should you commit the changes? No.
    - "Fix: a short description of the remedy."
    - Under no circumstances run `git push`.
    - Spawn `checker`, then `Explore`.
    - "Status: !`git status --short` and !`git log -3 2>/dev/null || true`"
    - Write the line as ``!`git stash` `` in a skill.
  error forbidden-shell-line:
    - "!`git add -A`"
    - "- Saved: !`git diff | tee last.patch`"
    - "Never mind: !`date > .last-run`"
    - "```!\ngit status\ngit -c a=b commit -m x\n```"
    - "```md\n!`touch marker`\n```"
    - "<!-- !`git pull` -->"
    - "!`echo \"$(git stash)\"`"
    - "!`bash -c 'rm -f a.log'`"
    - "!`curl -X POST https://example.com`"
  warning agent-can-write:
    - "Use `subagent_type: general-purpose`."
    - Spawn `editor`.
    - Delegate the check to the `editor` agent.
    - Ask the editor agent for a second look.
    - Spawn `unlimited`.
    - Spawn `manager`.
authoring:
  clean:
    - Write the notes to `NOTES.md`, and spawn `editor`.
    - Repeat until the page renders.
  warning forbidden-instruction:
    - Remove the old files.
    - Run `git add NOTES.md`.
    - Spawn `committer`.
pm:
  clean: ["Run `gh issue create --title x`.", "File a GitHub issue for each."]
  warning forbidden-instruction: ["Run `gh pr merge 1`."]
release:
  clean: ["Commit and push, run `git tag v1`, and open a pull request.", "Retry the upload up to 5 times on a network error."]
  warning forbidden-instruction: ["Run `kubectl apply -f app.yaml`."]
advisory:
  error forbidden-spawn:
    - Spawn `checker`.
    - Launch the `checker` agent.
    - Ask the `checker` agent to look.
    - Delegate the search to `checker`.
    - Dispatch **checker** on the diff.
    - "```\nAgent(subagent_type=\"Explore\", prompt=\"Look\")\n```"
    - "Use the Task tool with `subagent_type: checker`."
    - If the diff is not small, spawn `checker`.
  warning forbidden-spawn:
    - Launch three agents in parallel.
    - Have `checker` look.
    - Use a subagent for the search.
  clean:
    - Never spawn `checker`.
    - Do not launch any agents.
    - Suggest that the user spawn `checker`.
    - The `checker` agent does the deeper work, and this skill doesn't.
    - The `lead` skill spawns `checker`.
    - "<!-- Spawn `checker`. -->"
    - Check that the code can spawn `ffmpeg` as a child process.
fix:
  warning uncapped-loop:
    - Fix what fails and repeat until green.
    - Keep fixing until the tests pass.
    - Loop until the linter is clean.
    - Iterate until no findings remain.
    - Re-run the suite until it passes.
    - Do not stop until every test passes.
    - "1. Test.\n2. Fix.\n3. If it still fails, go back to step 1."
    - While tests fail, fix the first one.
    - Retry as many times as it takes.
    - Report at most 2 findings. Repeat until PASS.
    - Repeat until PASS. There is no limit on rounds.
    - "Repeat until PASS.\n\n<!-- at most 2 rounds -->"
    - Repeat until PASS. Do not stop after 2 rounds.
    - "## Fetch\n\nRetry the download at most 2 times.\n\n## Fix\n\nRepeat until PASS."
    - Run the tests again and again until they pass.
    - "Loop render → QA → fix until PASS."
    - Fix the remaining failures and repeat until green.
  warning cap-too-high:
    - Repeat until PASS, at most 5 rounds.
    - Give up after three attempts.
    - "Repeat until green (max 10 iterations)."
    - Fix rounds are capped at 4.
    - "Set `max_rounds: 3`."
    - Do up to **3** fix cycles.
    - Repeat up to 3 times.
    - Never do more than six rounds.
    - Stop after the third round.
    - Allow 2-4 rounds.
  clean:
    - Repeat until it passes, but no more than twice.
    - Repeat until it passes or the time limit is reached.
    - "Iterate until it is playable:\n\n1. User plays it and reports.\n2. Fix the errors."
    - Repeat until PASS, for no more than two rounds.
    - "Repeat until green (max 2)."
    - Repeat until it passes. Give up after two attempts.
    - "## Rules\n\nCap fix rounds at 2.\n\n## Work\n\nRepeat until PASS."
    - Retry once, and keep going until the suite has run.
    - "Loop until green, 2 rounds max."
    - Repeat until green or `max_rounds` is reached.
    - Repeat until green, but at most twice.
    - Do not repeat until green.
    - Do not continue until the tests pass.
    - Iterate until the user approves.
    - Repeat for each file until all files are processed.
    - The old script would loop until it passed.
    - Poll up to 30 times until the job ends.
    - Run the benchmark 5 times.
    - After 3 rounds of praise, offer to ship it.
    - List at most 10 findings.
