// Three methods with the same code, a constructor with its two symbols, and inlined calls.
extern "C" {
extern volatile int calls;
void call_methods();
}

namespace shop
{
template <int step> inline __attribute__((always_inline)) void count()
{
	for (int i = 0; i < calls % 7; i++)
		calls = calls + step;
}

struct Cart {
	__attribute__((noinline)) Cart();
	__attribute__((noinline)) static void add(), drop(), keep();
	int items;
};

Cart::Cart() : items(calls)
{
	count<2>();
}

void Cart::add()
{
	count<5>();
}

void Cart::drop()
{
	count<5>();
}

void Cart::keep()
{
	count<5>();
}
} // namespace shop

void call_methods()
{
	shop::Cart cart;

	shop::Cart::drop();
	shop::count<3>();
	calls = cart.items;
}
