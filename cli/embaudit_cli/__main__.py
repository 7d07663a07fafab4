import gc


def main() -> None:
    gc.set_threshold(50_000)  # collecting while torch and the rest are imported costs a fifth of the start-up
    from embaudit_cli import app

    app.main()


if __name__ == "__main__":
    main()
