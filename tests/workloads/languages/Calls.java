import java.util.function.LongUnaryOperator;

/** Spends its time entering and leaving small methods and stubs, where frames are half made. */
public class Calls {
    static final LongUnaryOperator[] STEPS = {new First(), new Second(), new Third()};
    static long sink;

    static long leafCall(long value) {
        return value * 31 + 1;
    }

    static class First implements LongUnaryOperator {
        public long applyAsLong(long value) { return leafCall(value); }
    }

    static class Second implements LongUnaryOperator {
        public long applyAsLong(long value) { return leafCall(value) + 1; }
    }

    static class Third implements LongUnaryOperator {
        public long applyAsLong(long value) { return leafCall(value) + 2; }
    }

    static void middleCall(int rounds) {
        for (int i = 0; i < rounds; i++) sink = STEPS[i % 3].applyAsLong(sink);
    }

    public static void main(String[] arguments) {
        for (int round = 0; ; round++) {
            middleCall(2000);
            if (round == 1000) System.out.println("ready");
        }
    }
}
