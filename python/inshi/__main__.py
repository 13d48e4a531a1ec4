from inshi.cli import run

run()
