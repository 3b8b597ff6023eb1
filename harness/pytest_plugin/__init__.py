"""The parts of the pytest plugin that `pytest_skill_harness` loads once a project asks for them."""
