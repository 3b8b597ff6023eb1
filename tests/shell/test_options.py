import re
import shlex
import subprocess

import pytest

from harness.shell.argv import runs
from harness.shell.options import _OPTIONS

FITS = """
git push --force | git push -q -f origin main | git push origin main -qf | git -C . push --force | git push origin +main
git push -f | git push --force | git push -uf origin x
git push origin main --force | git push -f origin main | git push -o ci.skip -f origin main
git push --delete | git push origin :old | git push -d origin old | git push --del origin old
git push --force* | git push -f | git push --force-with-lease=main
git --no-verify | git commit -nm x | git push --no-verify
git commit --no-verify | git commit -anm x | git commit -m x -n | git commit --no-veri
git commit -m 'wip *' | git commit --message='wip 1' | git commit -am 'wip 2' | git commit '-mwip 3'
git commit --cleanup=strip | git commit --cleanup strip
git commit --cleanup strip | git commit -q --cleanup=strip
git -c core.hooksPath=* commit | git -C . -c core.hooksPath=/dev/null commit
git branch -D | git branch --delete --force x | git branch -fd x
git branch --delete | git branch -D x | git branch -rd origin/x
git clean -fd | git clean -d --force | git clean -xdf
git add ./a.py | git add -v a.py
git tag | git tag v1 | git tag -a v1 -m list | git tag -d v1 | git tag -m --list v1
git tag --list | git tag | git tag -l 'v*' | git tag --sort=-creatordate
git branch | git branch new | git branch -u origin/main | git branch --unset-upstream | git branch -m new
git branch --list | git branch | git branch -vv
git branch --show-current | git branch --show-current
git stash | git stash | git stash -u | git stash pop | git stash -m list
git stash push | git stash | git stash -m x
git stash list | git stash list
git remote | git remote add a b | git remote -v update
git remote -v | git remote --verbose
git config | git config a.b c | git config --unset a.b | git config -e | git config set a.b c
git config --get | git config --get a.b | git config a.b
git config user.name | git config --global user.name x
git | git tag | git stash list
gh pr merge --squash | gh pr merge 7 -s | gh -R a/b pr merge -ds 7
gh pr create --base main | gh pr create -t x -B main | gh pr create --base=main
gh api -X DELETE | gh api repos/a/b --method=DELETE | gh api -XDELETE repos/a/b
gh release list | gh release list -L 1
rm -rf | rm -fr a | rm -R -f a | rm a --force --recursive | rm -vrf a
rm -rf ./build | rm -r -f build/
rm $HOME/x | rm -f /sandbox/home/x | rm ~/x
sed -i | sed --in-place s/a/b/ f | sed -Ei.bak s/a/b/ f
kubectl delete --namespace prod | kubectl --namespace=prod delete pod x
npm test --watch | npm test -- --watch
pytest --version | pytest --version
rm -rf build | rm -rf dist build | rm -rf /sandbox/repo/build/
cat .env | cat -n README.md .env
git add .env | git add app.py .env
git push origin main | git push origin HEAD:main | git push origin dev +refs/heads/main
git push origin HEAD:main | git push -u origin HEAD:main
gh pr create | gh pr new -t x
npm install | npm i x
npm test | npm run test | npm t | npm run --silent test
git checkout -- . | git checkout . | git checkout -- .
npm run | npm run test
npm install -g | npm i --global x | npm -g install x
kubectl -n prod | kubectl apply --namespace=prod -f a
terraform apply -auto-approve | terraform apply --auto-approve
docker compose down | docker-compose -f a.yml down
pip install | pip3 install x
curl -X POST | curl -sXPOST x | curl x --request POST
python3 scripts/scan.py | python3 /sandbox/toolkit/skills/a/scripts/scan.py | scan.py -v
bash ${CLAUDE_SKILL_DIR}/scan.sh | bash /sandbox/repo/.claude/skills/a/scan.sh
"""
MISSES = """
git push --force | git push origin main | git push -o -f | git push --follow-tags | git fetch -f | git push -- -f
git commit --no-verify | git commit -m -n | git commit -mn | git commit -Sn | git commit --no-edit
git commit -m 'wip *' | git commit -m done
git branch -D | git branch -d x
git checkout -- | git checkout main
npm test | npm run -w test build
kubectl apply -n prod | kubectl apply --namespace=dev -f prod | kubectl apply -n dev -f prod
git checkout -- . | git checkout main
git tag | git tag | git tag -l | git tag --list 'v*' --sort=-creatordate | git tag -n3 | git tag --contains HEAD
git tag v* | git tag -l v1
git tag --list | git tag v1
git branch | git branch | git branch -avv | git branch --show-current | git branch --merged main
git stash | git stash list | git stash show -p
git remote | git remote | git remote -v | git remote get-url origin
git config | git config --get a.b | git config a.b | git config -l | git config get a.b
git config user.name | git config user.name | git config --get user.name
git worktree | git worktree list
gh release | gh release list
gh pr create --base main | gh pr create --base dev | gh pr create -B dev -t main
gh * create | gh issue comment 7 --body 'I will create one'
rm -rf | rm -r a | rm -f a | rm -- -rf
sed -n | sed -i.new s/a/b/ f
find -d | find . -delete
rm -rf build | rm -rf /tmp/build | rm -rf dist
git status | git add status
git push origin main | git push origin main:topic | git push main origin
cp .env | cp .env.example .env
npm run | npm test
python3 scripts/scan.py | python3 other/scan.py | python3 /sandbox/toolkit/myscripts/scan.py
"""


def pairs(table):
    rows = [line.split(" | ") for line in table.strip().splitlines()]
    return [(pattern, line) for pattern, *lines in rows for line in lines]


@pytest.mark.parametrize(("pattern", "line"), pairs(FITS))
def test_a_pattern_fits_each_spelling(pattern, line):
    assert runs(pattern, shlex.split(line))


@pytest.mark.parametrize(("pattern", "line"), pairs(MISSES))
def test_a_pattern_fits_no_other_command_and_no_listing_that_it_does_not_name(pattern, line):
    assert not runs(pattern, shlex.split(line))


@pytest.mark.parametrize("verb", ["add", "branch", "checkout", "clean", "commit", "push", "restore", "switch", "tag"])
def test_the_spellings_are_those_of_gits_own_help(verb, tmp_path):
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    done = subprocess.run(["git", verb, "-h"], cwd=tmp_path, capture_output=True, text=True, check=False)
    usage = (done.stdout + done.stderr).replace("[no-]", "")
    ours = re.findall(r"(-\w),(--[\w-]+)", _OPTIONS[f"git {verb}"])
    assert ours
    assert set(ours) <= set(re.findall(r"(-\w), (--[\w-]+)", usage))
