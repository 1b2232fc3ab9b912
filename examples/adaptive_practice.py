"""An adaptive loop in one call: send the last answer, and get mastery and the next question.

    ktserve demo --port 8000                    # in one terminal; it prints a key
    python examples/adaptive_practice.py KEY    # in another

A simulated learner, new to the demo's course, takes a short placement test and is then led to a
goal through its prerequisites.
"""

import argparse
import time
from uuid import uuid4

from ktserve_client import Client
from training.data.simulate import Simulation


def practise(client, learner_id, is_right, most, **options):
    """Until the strategy is done, or `most` questions have been asked. Gives the last reply."""
    reply = client.next(learner_id, **options)
    for _ in range(most):
        if reply["done"]:
            break
        (question,) = reply["recommendations"]
        name = question["question_id"]
        correct = is_right(name)
        print(f"{name:<5} {'right' if correct else 'wrong'}  {question['reason']}")
        reply = client.next(learner_id, {"question_id": name, "correct": correct}, **options)
    return reply


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("key")
    parser.add_argument("--url", default="http://127.0.0.1:8000")
    parser.add_argument("--goal", default="Order of operations")
    parser.add_argument("--most", type=int, default=150, help="questions")
    options = parser.parse_args()
    # These defaults give the demo's questions.
    course, learner_id = Simulation(learners=1), f"practice-{uuid4().hex[:6]}"
    question_ids = course.questions["question_id"].to_list()

    def is_right(name):
        return bool(course.step(0, question_ids.index(name), time.time()))

    with Client(options.url, options.key) as client:
        print("A simulated learner.\n\nPlacement")
        practise(client, learner_id, is_right, options.most, strategy="placement", length=6)
        print(f"\nToward {options.goal}")
        reply = practise(client, learner_id, is_right, options.most, skills=[options.goal])
    ending = f"Done ({reply['done_because']})" if reply["done"] else "Not done"
    print(f"\n{ending} after {reply['interactions']} answers.")
    for skill in reply["skills"]:
        stuck = ", stuck" if skill["stuck"] else ""
        print(f"{skill['skill']}: {skill['mastery']:.0%}, {skill['status']}{stuck}")


if __name__ == "__main__":
    main()
