import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import org.apache.avro.Schema;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.processor.api.Processor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueStore;

/** The light job of peers.py, for one partition. Its state is in a store if there is one. */
final class Job implements Processor<Bytes, byte[], Bytes, Void> {
  static final String STORE = "machines";
  private static final int NUMBERS = 7;
  static final Serde<double[]> STATE = Serdes.serdeFrom(Job::pack, Job::unpack);

  private final Frame frame;
  private final float[] xs, zs, speeds, torques;
  private final boolean stored;
  private final Runnable counter;
  private final Map<Bytes, double[]> heap = new HashMap<>();
  private KeyValueStore<Bytes, double[]> store;
  // Counted, so that the compiler cannot drop the work.
  long alarms;

  Job(Schema schema, boolean stored, Runnable counter) {
    frame = new Frame(schema);
    xs = frame.column("x");
    zs = frame.column("z");
    speeds = frame.column("spindle_speed");
    torques = frame.column("spindle_torque");
    this.stored = stored;
    this.counter = counter;
  }

  @Override
  public void init(ProcessorContext<Bytes, Void> context) {
    store = stored ? context.getStateStore(STORE) : null;
  }

  @Override
  public void process(Record<Bytes, byte[]> record) {
    counter.run();
    if (!frame.read(record.value())) {
      return;
    }
    if (stored) {
      double[] state = store.get(record.key());
      store.put(record.key(), take(state == null ? new double[NUMBERS] : state));
    } else {
      take(heap.computeIfAbsent(record.key(), key -> new double[NUMBERS]));
    }
  }

  private double[] take(double[] state) {
    double x = state[0], z = state[1], speed = state[2], feed = state[3];
    double mean = state[4], variance = state[5], path = state[6];
    boolean alarm = false;
    for (int row = 0; row < frame.count; row++) {
      double toX = xs[row], toZ = zs[row], rpm = speeds[row];
      double step = Math.sqrt((toX - x) * (toX - x) + (toZ - z) * (toZ - z));
      feed += 0.2 * (step * 7500.0 - feed);
      double load = torques[row] - 2.0 - 1e-3 * rpm - 1e-7 * rpm * rpm - 2.0 * (rpm - speed);
      mean += 0.05 * (load - mean);
      variance += 0.05 * ((load - mean) * (load - mean) - variance);
      alarm |= Math.abs(load - mean) > 6.0 * Math.sqrt(variance) + 0.1 * mean;
      x = toX;
      z = toZ;
      speed = rpm;
      path += step;
    }
    alarms += alarm ? 1 : 0;
    state[0] = x;
    state[1] = z;
    state[2] = speed;
    state[3] = feed;
    state[4] = mean;
    state[5] = variance;
    state[6] = path;
    return state;
  }

  private static byte[] pack(String topic, double[] state) {
    ByteBuffer bytes = ByteBuffer.allocate(NUMBERS * Double.BYTES);
    for (double number : state) {
      bytes.putDouble(number);
    }
    return bytes.array();
  }

  private static double[] unpack(String topic, byte[] packed) {
    ByteBuffer bytes = ByteBuffer.wrap(packed);
    double[] state = new double[NUMBERS];
    for (int place = 0; place < NUMBERS; place++) {
      state[place] = bytes.getDouble();
    }
    return state;
  }
}
