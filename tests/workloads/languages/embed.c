// A program that has CPython linked into it, and neither says so in its name nor exports it.
int Py_BytesMain(int argc, char **argv);

int main(int argc, char **argv)
{
	return Py_BytesMain(argc, argv);
}
