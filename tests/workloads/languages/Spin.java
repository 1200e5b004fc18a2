/** Keeps one method hot. */
public class Spin {
    static volatile long sink;

    static void innerLoop(int rounds) {
        for (int i = 0; i < rounds; i++) sink = (sink * 31 + i) % 1000003;
    }

    public static void main(String[] arguments) {
        for (int round = 0; ; round++) {
            innerLoop(2000);
            if (round == 3000) System.out.println("ready");
        }
    }
}
