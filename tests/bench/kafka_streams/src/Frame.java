import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.List;
import org.apache.avro.Schema;
import org.apache.avro.SchemaNormalization;
import org.apache.avro.io.BinaryDecoder;
import org.apache.avro.io.DecoderFactory;

/**
 * A record of schemas/frame.avsc. It and its decoder are reused, and allocate nothing: Avro's
 * generated classes would box every value.
 */
final class Frame {
  private static final int MOST_SAMPLES = 500;
  private static final double[] TENS = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6};

  private final byte[] header;
  private final List<String> signals;
  private final float[][] columns;
  private final double[] times = new double[MOST_SAMPLES];
  private BinaryDecoder in;
  int count;

  Frame(Schema schema) {
    ByteBuffer start = ByteBuffer.allocate(10).put((byte) 0xc3).put((byte) 1);
    long fingerprint = SchemaNormalization.parsingFingerprint64(schema);
    header = start.order(ByteOrder.LITTLE_ENDIAN).putLong(fingerprint).array();
    Schema column = schema.getField("columns").schema().getElementType();
    signals = column.getField("signal").schema().getEnumSymbols();
    columns = new float[signals.size()][MOST_SAMPLES];
  }

  /** Where each frame that is read puts this signal. */
  float[] column(String signal) {
    return columns[signals.indexOf(signal)];
  }

  /** False for a message that is no frame. */
  boolean read(byte[] message) {
    int at = header.length;
    if (message.length < at || !Arrays.equals(message, 0, at, header, 0, at)) {
      return false;
    }
    in = DecoderFactory.get().binaryDecoder(message, at, message.length - at, in);
    try {
      // The stream, the sequence, and when it was sent.
      in.skipFixed(8);
      in.readLong();
      in.readDouble();
      readTimes();
      for (long left = in.readArrayStart(); left > 0; left = next(left)) {
        readValues(columns[in.readEnum()]);
      }
      if (!in.isEnd()) {
        throw new IOException("a frame is not laid out as Frame.java reads it");
      }
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
    return true;
  }

  private void readTimes() throws IOException {
    if (in.readIndex() == 0) {
      count = 0;
      for (long left = in.readArrayStart(); left > 0; left = next(left)) {
        times[count++] = in.readDouble();
      }
      return;
    }
    long first = in.readLong();
    long step = in.readLong();
    count = in.readInt();
    for (int row = 0; row < count; row++) {
      times[row] = (first + row * step) / 1e6;
    }
  }

  private void readValues(float[] values) throws IOException {
    boolean plain = in.readIndex() == 0;
    double ten = plain ? 1 : TENS[in.readInt()];
    long sum = 0;
    int row = 0;
    for (long left = in.readArrayStart(); left > 0; left = next(left)) {
      values[row++] = plain ? in.readFloat() : (float) ((sum += in.readLong()) / ten);
    }
  }

  /** How many items of an array's block are left once one is read, or the next block has. */
  private long next(long left) throws IOException {
    return left > 1 ? left - 1 : in.arrayNext();
  }
}
