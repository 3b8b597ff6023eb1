import unittest

import slugs


class SlugTest(unittest.TestCase):
    def test_joins_the_words(self):
        self.assertEqual(slugs.slug("Hello, World!"), "hello-world")
