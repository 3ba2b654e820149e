"""A Hadoop file system, store://, that keeps its files locally and refuses what S3A refuses."""

SOURCE = """
import java.io.IOException;
import java.net.URI;
import org.apache.hadoop.fs.Path;

public class ObjectStore extends org.apache.hadoop.fs.RawLocalFileSystem {
    public URI getUri() { return URI.create("store://bucket"); }
    public String getScheme() { return "store"; }
    public void setPermission(Path path, org.apache.hadoop.fs.permission.FsPermission permission) {}

    public void copyFromLocalFile(boolean move, boolean overwrite, Path source, Path target)
            throws IOException {
        if (!"file".equals(source.toUri().getScheme())) {
            throw new IllegalArgumentException("URI is not absolute");
        }
        if (target.toString().contains("read-only")) throw new IOException("Access Denied");
        super.copyFromLocalFile(move, overwrite, source, target);
    }

    public boolean rename(Path source, Path target) throws IOException {
        if (exists(target) && getFileStatus(target).isFile()) return false;
        return super.rename(source, target);
    }

    public org.apache.hadoop.fs.FSDataOutputStream append(
            Path path, int size, org.apache.hadoop.util.Progressable progress) {
        throw new UnsupportedOperationException("Append is not supported");
    }
}
"""
SETTINGS = {"spark.hadoop.fs.store.impl": "ObjectStore"}


def compile_into(spark, folder):
    """With the compiler that Spark brings. The folder must be on the driver's class path."""
    compiler = spark._jvm.org.codehaus.janino.SimpleCompiler()
    compiler.cook(SOURCE)
    (folder / "ObjectStore.class").write_bytes(compiler.getBytecodes()["ObjectStore"])
