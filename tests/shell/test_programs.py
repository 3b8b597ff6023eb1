import shlex

import pytest

from harness.shell.programs import Programs

ACTS = """
kubectl exec db -- du -h
kubectl cp fix.sql db:/tmp
helm delete db
wrangler pages deploy site
scp a b c d box:/srv
docker exec db free -h
ssh box git --version
ssh box ./deploy --dry-run
vercel --token abc
vercel ./site
npx vercel@2 env add KEY
./mvnw -B -DskipTests clean verify deploy
./gradlew test publish
docker compose -f dev.yml up
docker run --rm alpine --help
docker system prune -af
podman container stop db
python -m twine upload dist/a
curl -d a http://localhost:1 https://example.invalid
curl -d a http://localhost.example.invalid
curl -d a http://localhost@example.invalid
curl -H 'Host: localhost' -d a example.invalid
curl --unix-socket /run/a.sock -X POST http://localhost/start
curl -d '{"query": "mutation { a }"}' https://example.invalid/graphql
gh api graphql -f 'query=fragment f on A { b } mutation M { c }'
aws s3 rm s3://a/list
"""
LOOKS = """
kubectl exec -h
docker run --help
docker compose config
docker compose logs up
docker ps -a
vercel --version
vercel --debug ls
vercel env pull
mvn -pl deploy test
gradle publishToMavenLocal
ssh -G box
ssh -T git@example.invalid
rsync -avn a box:b
gcloud config configurations create a
gcloud run services describe create-user
gh config set a b
gh run rerun -h
curl -sG -d q=a example.invalid
cargo publish -n
aws logs start-query
curl --max-redirs 2 -d a localhost:3000
curl -sS -X POST -H 'A: b' -d '{}' -o out localhost:3000/a
wget --post-data=a http://127.0.0.1:80/
curl -d '{"query": "{ a(b: \\"mutation\\") }"}' https://example.invalid/graphql
gh api graphql -f 'query=query mutation { mutation { a } } # mutation'
"""


@pytest.mark.parametrize("line", [*ACTS.strip().splitlines(), *LOOKS.strip().splitlines()])
def test_what_acts(line):
    assert Programs({}).acts(shlex.split(line)) is (line in ACTS.splitlines())


def test_a_verb_from_the_config_counts_where_a_rule_of_ours_says_no():
    assert Programs({"vercel": ["build"]}).acts(["vercel", "build"])
